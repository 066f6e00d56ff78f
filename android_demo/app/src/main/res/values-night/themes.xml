<?xml version="1.0" encoding="utf-8"?>
<resources>
  <style name="Demo" parent="@android:style/Theme.Material.NoActionBar" />
</resources>
