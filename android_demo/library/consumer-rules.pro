# The engines are found by name, so that an app needs only the runtime that it uses.
-keep class ondevice.android.TfliteEngine { <init>(...); }
-keep class ondevice.android.OnnxEngine { <init>(...); }
-dontwarn org.tensorflow.lite.**
-dontwarn ai.onnxruntime.**
-dontwarn org.jspecify.annotations.**

# Native code finds these by name.
-keepclasseswithmembernames class ondevice.android.OpsDelegate { native <methods>; }
-keep class org.tensorflow.lite.** { *; }
-keep class ai.onnxruntime.** { *; }
