"""Lightning, with validation and checkpoints."""

import os

import lightning
import store
import torch


class Samples(torch.utils.data.Dataset):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return store.fetch(torch.distributed.get_rank())


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = torch.nn.Linear(8, 1)
        self.network.register_forward_hook(store.compute)

    def training_step(self, batch):
        return self.network(batch).square().mean()

    def validation_step(self, batch):
        self.log("loss", self.network(batch).square().mean(), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


hosts = int(os.environ["HOSTS"])
trainer = lightning.Trainer(
    accelerator="cpu", devices=1 if hosts > 1 else 2, num_nodes=hosts, strategy="ddp", max_epochs=-1
)
loaders = [torch.utils.data.DataLoader(Samples(count), 2) for count in (240, 80)]
trainer.fit(Model(), *loaders)
