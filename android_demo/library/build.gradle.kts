plugins { id("com.android.library") }

fun setting(name: String) = providers.gradleProperty(name).get()

android {
    namespace = "ondevice.android"
    compileSdk = setting("TARGET_SDK").toInt()
    defaultConfig {
        minSdk = setting("MIN_SDK").toInt()
        ndk { abiFilters += setting("ABIS").split(" ") }
        consumerProguardFiles("consumer-rules.pro")
    }
    externalNativeBuild { cmake { path = file("CMakeLists.txt") } }
}

// An app brings a stock runtime only if it needs one.
dependencies {
    compileOnly(setting("LITERT"))
    compileOnly("com.microsoft.onnxruntime:onnxruntime-android:1.22.0")
    compileOnly("org.jspecify:jspecify:1.0.0")
}
