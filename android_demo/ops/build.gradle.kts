plugins { id("com.android.library") }

android {
    namespace = "ondevice.android.ops"
    compileSdk = 35
    defaultConfig {
        minSdk = 24
        ndk { abiFilters += listOf("arm64-v8a", "x86_64") }
    }
    externalNativeBuild { cmake { path = file("CMakeLists.txt") } }
}
