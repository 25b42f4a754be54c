"""Keras on TensorFlow, with validation and checkpoints. It is one process."""

import keras
import store
import tensorflow as tf


def samples():
    while True:
        yield store.fetch(0), [1.0]


signature = tf.TensorSpec([8]), tf.TensorSpec([1])
data = tf.data.Dataset.from_generator(samples, output_signature=signature).batch(2)
model = keras.Sequential([keras.Input([8]), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(
    data.prefetch(2),
    epochs=10**5,
    steps_per_epoch=60,
    validation_data=data,
    validation_steps=20,
    callbacks=[
        keras.callbacks.ModelCheckpoint("model.keras"),
        keras.callbacks.LambdaCallback(on_train_batch_end=store.compute),
    ],
)
