<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android">
  <application
      android:allowBackup="false"
      android:icon="@drawable/icon"
      android:label="@string/app_name"
      android:supportsRtl="true"
      android:theme="@style/Demo">
    <activity
        android:name=".MainActivity"
        android:exported="true"
        android:windowSoftInputMode="stateVisible|adjustResize">
      <intent-filter>
        <action android:name="android.intent.action.MAIN" />
        <category android:name="android.intent.category.LAUNCHER" />
      </intent-filter>
    </activity>
  </application>
</manifest>
