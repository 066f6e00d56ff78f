// `ondevice bundle --for android` adds the engine and the models to a copy of this folder.
// The plugin has no version here, so it takes the app's.
plugins { id("com.android.library") }

android {
    namespace = "ondevice.android"
    compileSdk = 36
    defaultConfig {
        minSdk = 24
        aarMetadata { minCompileSdk = 24 }
        ndk { abiFilters += listOf("arm64-v8a", "armeabi-v7a", "x86_64") }
        consumerProguardFiles("consumer-rules.pro")
    }
    compileOptions { encoding = "UTF-8" }
    externalNativeBuild { cmake { path = file("CMakeLists.txt") } }
}

// An app brings a stock runtime only if it needs one.
dependencies {
    compileOnly("com.google.ai.edge.litert:litert:1.4.2")
    compileOnly("com.microsoft.onnxruntime:onnxruntime-android:1.22.0")
    compileOnly("org.jspecify:jspecify:1.0.0")
}
