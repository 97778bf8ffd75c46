"""Fine-tune a small language model on a text. Only its JSON lines are there for hpsearch."""

import argparse
import json
from pathlib import Path
from pydoc_data.topics import topics

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="distilbert/distilgpt2", help="on the hub, or a folder")
parser.add_argument("--text", type=Path, help="by default Python's own language reference")
parser.add_argument("--passages", type=int, default=32, help="to train on")
parser.add_argument("--length", type=int, default=32, help="tokens in a passage")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--batch-size", type=int, default=4)
parser.add_argument("--lr", type=float, default=1e-4)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--save", type=Path, help="a folder for the fine-tuned model")
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained(args.model)
model = AutoModelForCausalLM.from_pretrained(args.model).to(device)

text = args.text.read_text() if args.text else " ".join(topics.values())
# The reference quotes some paragraphs twice, which must not land in two splits.
paragraphs = dict.fromkeys(" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
tokens = tokenizer("\n".join(paragraphs), return_tensors="pt", verbose=False).input_ids[0]
passages = tokens.unfold(0, args.length, args.length).to(device)
order = torch.randperm(len(passages), generator=torch.Generator().manual_seed(0))
train, val, test = passages[order[: 3 * args.passages]].chunk(3)


@torch.no_grad()
def loss_on(passages):
    model.eval()
    batches = passages.split(8)
    total = sum(model(batch, labels=batch).loss.item() * len(batch) for batch in batches)
    return total / len(passages)


torch.manual_seed(args.seed)
optimizer = torch.optim.AdamW(model.parameters(), lr=args.lr, fused=True)
for _ in range(args.epochs):
    model.train()
    for batch in train[torch.randperm(len(train))].split(args.batch_size):
        optimizer.zero_grad()
        model(batch, labels=batch).loss.backward()
        optimizer.step()
    print(json.dumps({"val_loss": loss_on(val)}))
print(json.dumps({"test_loss": loss_on(test)}))

if args.save:
    model.save_pretrained(args.save)
