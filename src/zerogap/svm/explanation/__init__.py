"""`explain`: what a fitted SVM does with each of its training rows, in numbers, words and pictures."""
