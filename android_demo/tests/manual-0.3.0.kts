// What the manual of 0.3.0 showed, in its code and in its tables.
val classifier = Classifier.fromAsset(context, "model.tflite") // or fromFile, fromBuffer
val result = classifier.classify("my crad was declnied")
if (result.isSure) println("${result.label} ${result.score}")
val corrector = Corrector.fromAsset(context, "corrector.tflite")
val correction = corrector.correct(box.text.toString(), listOf("Monzo")) // keeps "Monzo's" too
println(correction.text)
for (word in correction.suggestions.asReversed()) {
    box.text.replace(word.start, word.end, word.alternatives[0].text)
}
println(listOf(classifier.classify("", 0.8).sureLabels, result.ranking[0].isSure))
println(listOf(classifier.labels, classifier.threshold, classifier.sizeInBytes, classifier.isMultiLabel))
println(correction.words[0].alternatives[0].probability)
Classifier.fromFile(java.io.File("")).close()
Corrector.fromBuffer(java.nio.ByteBuffer.allocate(0)).close()
