<?xml version="1.0" encoding="utf-8"?>
<resources>
  <string name="app_name">ondevice</string>
  <string name="hint">Type a sentence, typos and all</string>
  <string name="corrector">Corrector</string>
  <string name="add_typos">Add typos</string>
  <string name="unsure">Not sure</string>
  <string name="weights">Words for (+) and against (-) %1$s</string>
  <string name="weight">\u00A0%1$s\u00A0%2$+.1f\u00A0</string>
  <string name="percent">%1$d%%</string>
  <string name="alternative">%1$s %2$d%%</string>
  <string name="classifier_cost">Classifier: %1$.2f ms, %2$,d kB</string>
  <string name="corrector_cost">Corrector: %1$.2f ms, %2$,d kB</string>
</resources>
