"""Ray Train with two workers, evaluation and checkpoints."""

import os
import tempfile

import ray.train.torch
import store
import torch


def work(config):
    os.chdir(config["folder"])
    rank = ray.train.get_context().get_world_rank()
    model = ray.train.torch.prepare_model(torch.nn.Linear(8, 1))
    model.register_forward_hook(store.compute)
    optimizer = torch.optim.SGD(model.parameters())

    def loss():
        return model(torch.as_tensor(store.fetch(rank))).square().mean()

    for _epoch in range(10**5):
        for _ in range(100):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
        with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
            score = sum(loss().item() for _ in range(30))
            torch.save(model.state_dict(), f"{folder}/model.pt")
            checkpoint = ray.train.Checkpoint.from_directory(folder) if rank == 0 else None
            ray.train.report({"score": score}, checkpoint=checkpoint)


ray.init(num_cpus=3, include_dashboard=False, object_store_memory=100 << 20)
ray.train.torch.TorchTrainer(
    work,
    train_loop_config={"folder": os.getcwd()},
    scaling_config=ray.train.ScalingConfig(num_workers=2),
    run_config=ray.train.RunConfig(storage_path=os.path.abspath("out")),
).fit()
