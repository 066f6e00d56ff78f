<?xml version="1.0" encoding="utf-8"?>
<resources>
  <style name="Demo" parent="@android:style/Theme.Material.Light.NoActionBar">
    <item name="android:statusBarColor">?android:attr/colorBackground</item>
    <item name="android:windowLightStatusBar">true</item>
  </style>
</resources>
