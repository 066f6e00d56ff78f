plugins { id("com.android.library") }

fun setting(name: String) = providers.gradleProperty(name).get()

android {
    namespace = "ondevice.android.ops"
    compileSdk = setting("TARGET_SDK").toInt()
    defaultConfig {
        minSdk = setting("MIN_SDK").toInt()
        ndk { abiFilters += setting("OPS_ABIS").split(" ") }
    }
    externalNativeBuild { cmake { path = file("CMakeLists.txt") } }
}
