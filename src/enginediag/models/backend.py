"""Keras, set up for repeatable training. Import it from here and only where a network runs."""

import gc
import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# TensorFlow's results change with its thread count, so fits run side by side on one thread each.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "-1")

# What these imports create lives until exit. Hiding it from the collector saves a job about 1.5 s.
_was_collecting = gc.isenabled()
gc.disable()
try:
    import keras
    import tensorflow as tf
finally:
    gc.freeze()
    if _was_collecting:
        gc.enable()

__all__ = ["keras", "tf"]
