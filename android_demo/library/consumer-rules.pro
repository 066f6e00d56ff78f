# Native code is bound to these by name.
-keepclasseswithmembernames class ondevice.android.* { native <methods>; }

# The sessions are found by name, so that an app needs no stock runtime that it does not use.
-keep class ondevice.android.TfliteSession { <init>(...); }
-keep class ondevice.android.OnnxSession { <init>(...); }
-dontwarn org.tensorflow.lite.**
-dontwarn ai.onnxruntime.**
-dontwarn org.jspecify.annotations.**

# The stock runtimes' native code finds their classes by name.
-keep class org.tensorflow.lite.** { *; }
-keep class ai.onnxruntime.** { *; }
