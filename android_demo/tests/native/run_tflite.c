/* Runs a file in TFLite with the ops, where there is no JVM: `run_tflite FILE`.
 * Standard input has texts, and standard output gets each one's outputs. Each of these is its size
 * in four bytes, then its bytes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* From TFLite's c_api.h. The AAR's copy includes a header that the AAR lacks. 0 is success. */
typedef struct opaque TfLiteModel, TfLiteInterpreterOptions, TfLiteInterpreter, TfLiteTensor;
TfLiteModel *TfLiteModelCreateFromFile(const char *);
TfLiteInterpreterOptions *TfLiteInterpreterOptionsCreate(void);
void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions *, int32_t);
void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions *, void *);
TfLiteInterpreter *TfLiteInterpreterCreate(const TfLiteModel *, const TfLiteInterpreterOptions *);
int TfLiteInterpreterResizeInputTensor(TfLiteInterpreter *, int32_t, const int *, int32_t);
int TfLiteInterpreterAllocateTensors(TfLiteInterpreter *);
int TfLiteInterpreterInvoke(TfLiteInterpreter *);
int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter *);
TfLiteTensor *TfLiteInterpreterGetInputTensor(const TfLiteInterpreter *, int32_t);
const TfLiteTensor *TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter *, int32_t);
size_t TfLiteTensorByteSize(const TfLiteTensor *);
void *TfLiteTensorData(const TfLiteTensor *);

#define CHECK(condition) \
  if (!(condition)) fputs("failed: " #condition "\n", stderr), exit(1)

int64_t Java_ondevice_android_OpsDelegate_sharedHandle(void *env, void *type);

/* Android's code reads its stack guard from the first words of thread-local storage. */
_Thread_local volatile char android_slots[128];

static void run(TfLiteInterpreter *interpreter, int32_t size) {
  int shape[] = {1, size};
  CHECK(TfLiteInterpreterResizeInputTensor(interpreter, 0, shape, 2) == 0);
  CHECK(TfLiteInterpreterAllocateTensors(interpreter) == 0);
  CHECK(fread(TfLiteTensorData(TfLiteInterpreterGetInputTensor(interpreter, 0)), size, 1, stdin));
  CHECK(TfLiteInterpreterInvoke(interpreter) == 0);
  for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
    const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, i);
    size = (int32_t)TfLiteTensorByteSize(output);
    CHECK(fwrite(&size, sizeof size, 1, stdout));
    CHECK(fwrite(TfLiteTensorData(output), size, 1, stdout));
  }
}

int main(int count, char **arguments) {
  CHECK(count == 2 && !android_slots[0]);
  TfLiteModel *model = TfLiteModelCreateFromFile(arguments[1]);
  CHECK(model);
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 1);
  TfLiteInterpreterOptionsAddDelegate(
      options, (void *)Java_ondevice_android_OpsDelegate_sharedHandle(NULL, NULL));
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, options);
  CHECK(interpreter);
  for (int32_t size; fread(&size, sizeof size, 1, stdin);) run(interpreter, size);
  return 0;
}
