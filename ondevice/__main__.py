from ondevice.cli import main

main(prog_name="ondevice")
