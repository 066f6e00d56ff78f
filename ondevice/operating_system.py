"""The questions about files and processes that POSIX and Windows answer in different ways."""

import contextlib
import ctypes
import os
import stat
import sys
from pathlib import Path

from ondevice.errors import OndeviceError

if sys.platform == "win32":
    from ctypes.wintypes import DWORD, HANDLE

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = _kernel.OpenProcess.restype = HANDLE
    _kernel.CloseHandle.argtypes = (HANDLE,)
    _security = ctypes.WinDLL("advapi32")

    _GENERIC_READ, _OPEN_EXISTING, _INVALID_HANDLE = 1 << 31, 3, HANDLE(-1).value
    _QUERY_LIMITED_INFORMATION, _DACL_INFORMATION = 0x1000, 4
    _SHARING_VIOLATION, _INVALID_PARAMETER, _STILL_ACTIVE = 32, 87, 259

    # A private folder would pass its access list to the files in it, which keep it when renamed.
    SCRATCH_MODE = 0o777

    def is_held(path: Path) -> bool:
        """Whether a program has the file open, which keeps others from replacing it."""
        if not path.is_file():
            return False
        handle = _kernel.CreateFileW(
            str(path), DWORD(_GENERIC_READ), 0, None, _OPEN_EXISTING, 0, None
        )
        if handle == _INVALID_HANDLE:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        _kernel.CloseHandle(handle)
        return False

    def has_ended(process: int) -> bool:
        if handle := _kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, DWORD(process)):
            # A process that has ended can still be opened while anything has a handle to it.
            code = DWORD(_STILL_ACTIVE)
            _kernel.GetExitCodeProcess(HANDLE(handle), ctypes.byref(code))
            _kernel.CloseHandle(handle)
            return code.value != _STILL_ACTIVE
        return ctypes.get_last_error() == _INVALID_PARAMETER

    def copy_permissions(old: Path, new: Path) -> None:
        """It does nothing on a disk that has no access lists."""
        size = DWORD()
        _security.GetFileSecurityW(str(old), _DACL_INFORMATION, None, 0, ctypes.byref(size))
        found = ctypes.create_string_buffer(size.value)
        if _security.GetFileSecurityW(str(old), _DACL_INFORMATION, found, size, ctypes.byref(size)):
            _security.SetFileSecurityW(str(new), _DACL_INFORMATION, found)

else:
    SCRATCH_MODE = 0o700

    def is_held(path: Path) -> bool:
        """An open file can be read and replaced here."""
        return False

    def has_ended(process: int) -> bool:
        try:
            os.kill(process, 0)
        except OSError as error:  # Another user's process refuses the signal.
            return isinstance(error, ProcessLookupError)
        return False

    def copy_permissions(old: Path, new: Path) -> None:
        found = old.stat()
        with contextlib.suppress(OSError):  # Few users may give a file away.
            os.chown(new, -1, found.st_gid)
            os.chown(new, found.st_uid, -1)
        new.chmod(stat.S_IMODE(found.st_mode))


def held_elsewhere(path: Path) -> OndeviceError:
    return OndeviceError(
        f"{path} is open in another program, such as Excel. Close it there, and try again."
    )


def held_error(error: BaseException) -> OndeviceError | None:
    """What to say if the cause is a file that another program has open."""
    if isinstance(error, PermissionError):
        for name in (error.filename2, error.filename):
            if isinstance(name, str | os.PathLike) and is_held(Path(name)):
                return held_elsewhere(Path(name))
    return None
