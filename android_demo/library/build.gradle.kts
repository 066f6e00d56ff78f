plugins { id("com.android.library") }

android {
    namespace = "ondevice.android"
    compileSdk = 35
    defaultConfig {
        minSdk = 24
        consumerProguardFiles("consumer-rules.pro")
    }
}

// An app brings the one runtime that it uses.
dependencies {
    compileOnly("com.google.ai.edge.litert:litert:1.4.0")
    compileOnly("com.microsoft.onnxruntime:onnxruntime-android:1.22.0")
    compileOnly("org.jspecify:jspecify:1.0.0")
}
