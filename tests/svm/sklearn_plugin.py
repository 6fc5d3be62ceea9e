"""A pytest plugin that puts our estimators in scikit-learn's place before its tests are collected."""

import sklearn.svm

import zerogap
from zerogap.svm.conversion import KERNEL_MODELS, LINEAR_MODELS

for name in KERNEL_MODELS + LINEAR_MODELS:
    setattr(sklearn.svm, name, getattr(zerogap, name))
