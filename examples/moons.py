"""A PyTorch model as a task. It yields each epoch, so its table can be replayed with pruning."""

import torch
from sklearn.datasets import make_moons
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
points, labels = make_moons(3000, noise=0.25, random_state=0)
x_train, x_val, x_test = torch.tensor(points, dtype=torch.float32, device=device).split(1000)
y_train, y_val, y_test = torch.tensor(labels, device=device).split(1000)


def fit(params, seed):
    torch.manual_seed(seed)
    width = params["width"]
    model = nn.Sequential(nn.Linear(2, width), nn.ReLU(), nn.Linear(width, 2)).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=params["lr"])

    def accuracy(x, y):
        return (model(x).argmax(1) == y).sum().item() / len(y)

    for _ in range(params["epochs"]):
        for batch in torch.randperm(len(x_train)).split(params["batch_size"]):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x_train[batch]), y_train[batch])
            loss.backward()
            optimizer.step()
        yield {"val_accuracy": accuracy(x_val, y_val), "train_loss": loss.item()}
    yield {"test_accuracy": accuracy(x_test, y_test)}
