"""Hugging Face's Trainer, with evaluation and checkpoints."""

import os

import store
import torch
import transformers


class Sentences(torch.utils.data.Dataset):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        tokens = torch.as_tensor(16 * store.fetch(os.environ["RANK"])).long()
        return {"input_ids": tokens, "labels": tokens}


config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
model = transformers.GPT2LMHeadModel(config)
model.register_forward_hook(store.compute)
arguments = transformers.TrainingArguments(
    "out",
    use_cpu=True,
    ddp_backend="gloo",
    max_steps=10**6,
    per_device_train_batch_size=2,
    eval_strategy="steps",
    eval_steps=60,
    save_steps=90,
    save_total_limit=2,
    report_to=[],
)
transformers.Trainer(
    model,
    arguments,
    train_dataset=Sentences(1000),
    eval_dataset=Sentences(120),
).train()
