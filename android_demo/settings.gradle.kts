pluginManagement {
    repositories {
        google()
        mavenCentral()
    }
}

dependencyResolutionManagement {
    repositories {
        google()
        mavenCentral()
    }
}

rootProject.name = "ondevice-demo"
include(":app", ":ops")

check(file("build/models").isDirectory) { "Run `make studio` in android_demo first." }
apply(from = "build/ondevice/include.gradle")
