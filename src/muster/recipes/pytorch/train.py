"""Train a tiny byte-level transformer with DistributedDataParallel.

Each process is one rank, and learns its place from PyTorch's usual env:// variables.
Without them (`python train.py`) it trains alone.
"""

import argparse
import importlib
import os
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.rendezvous import rendezvous
from torch.nn import functional as F
from torch.nn.parallel import DistributedDataParallel

VOCABULARY = 256  # a token is a byte
CONTEXT = 32
WIDTH = 64
HEADS = 4
LAYERS = 2
LOG_EVERY = 20


class Block(nn.Module):
    """Causal self-attention, then a feed-forward layer."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, length, _ = x.shape
        q, k, v = self.qkv(x).view(batch, length, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x.add(self.merge(attended.transpose(1, 2).reshape(x.shape)))
        return x.add(self.mlp(x))


class LanguageModel(nn.Module):
    """Scores every possible next token, at each position."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.randn(CONTEXT, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))

    def forward(self, tokens: Tensor) -> Tensor:
        scores: Tensor = self.head(self.blocks(self.tokens(tokens) + self.positions))
        return scores


def choose_device() -> torch.device:
    if torch.cuda.is_available():  # ROCm goes by this name too
        # The remainder is for a rank that sees only its own GPU, and for more ranks than GPUs.
        index = int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count()
        torch.cuda.set_device(index)
        return torch.device("cuda", index)
    try:  # Gaudi: these imports register the device and its backend
        importlib.import_module("habana_frameworks.torch.core")
        importlib.import_module("habana_frameworks.torch.distributed.hccl")
    except ImportError:
        return torch.device("cpu")
    return torch.device("hpu")


def join_ranks(device: torch.device) -> None:
    """Start the process group, with the best backend that every rank can use."""
    store, rank, ranks = next(rendezvous("env://"))
    # NCCL refuses ranks that share a GPU. A rank that sees one GPU cannot tell alone whether
    # it is its own, so the ranks compare notes.
    gpu = torch.cuda.get_device_properties(device) if device.type == "cuda" else None
    store.set(f"gpu/{rank}", f"{socket.gethostname()} {gpu.uuid}" if gpu else "none")
    gpus = {store.get(f"gpu/{other}") for other in range(ranks)}
    backend = "nccl" if len(gpus - {b"none"}) == ranks else "hccl" if device.type == "hpu" else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=ranks)


def step_marker(device: torch.device) -> Callable[[], object]:
    """In its lazy mode, Gaudi computes only when told to."""
    if device.type != "hpu":
        return lambda: None
    mark_step: Callable[[], object] = importlib.import_module("habana_frameworks.torch.core").mark_step
    return mark_step


def save(path: Path, state: dict[str, object]) -> None:
    """Under another name first, so that a job which dies here leaves the last checkpoint whole."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    torch.save(state, draft)
    draft.replace(path)


def train(text: Tensor, device: torch.device, args: argparse.Namespace) -> None:
    steps, batch, checkpoint = args.steps, args.batch, args.checkpoint
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    model = DistributedDataParallel(LanguageModel().to(device))
    optimizer = torch.optim.AdamW(model.parameters(), lr=args.lr)
    mark_step = step_marker(device)
    windows = text.unfold(0, CONTEXT + 1, 1)
    sampler = torch.Generator().manual_seed(0)
    if rank == 0:
        size = sum(parameter.numel() for parameter in model.parameters())
        where = f"world size {ranks} on {device.type} with {dist.get_backend()}"
        print(f"{size:,} parameters, {len(text):,} bytes of text, {where}", flush=True)

    done = 0
    losses: list[float] = []  # since the last line of the log
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu")
        model.module.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        sampler.set_state(state["sampler"])
        done, losses = state["step"], state["losses"]
        if rank == 0:
            print(f"resumed from step {done}", flush=True)
    # SIGTERM comes with a cancel, a preemption or the time limit, and SIGUSR1 with `restart.signal`.
    signalled = torch.tensor(0.0)
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: signalled.fill_(1))
    # DDP adds up gradients in another order in its first pass. Spending that pass here keeps a resumed run exact.
    torch.autograd.backward(model(windows[:1, :-1].to(device, torch.long)).sum())

    since = time.perf_counter()
    for step in range(done + 1, steps + 1):
        # All ranks draw the same global batch, and each takes its own row of it.
        starts = torch.randint(len(windows), (ranks, batch), generator=sampler)[rank]
        tokens = windows[starts].to(device, torch.long)
        loss = F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        torch.autograd.backward(loss)  # DDP averages the ranks' gradients here
        mark_step()
        optimizer.step()
        mark_step()

        # A signal reaches the ranks at different steps, so they agree on it here.
        total = torch.stack([loss.detach(), signalled.to(device)])
        dist.all_reduce(total)
        summed_loss, must_stop = total.tolist()
        losses.append(summed_loss / ranks)
        is_due = step in (1, steps) or step % LOG_EVERY == 0
        if is_due:
            rate = (step - done) * ranks * batch * CONTEXT / (time.perf_counter() - since)
            if rank == 0:
                print(f"step {step:4}  loss {sum(losses) / len(losses):.4f}  tokens/s {rate:.0f}", flush=True)
            losses, done, since = [], step, time.perf_counter()
        if rank == 0 and checkpoint and (is_due or must_stop):
            states = {"model": model.module.state_dict(), "optimizer": optimizer.state_dict()}
            save(checkpoint, {**states, "sampler": sampler.get_state(), "step": step, "losses": losses})
            if must_stop:
                print(f"saved at step {step}", flush=True)
        if must_stop:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a tiny byte-level transformer.")
    parser.add_argument("--text", type=Path, metavar="FILE", help="default: Python's language reference")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch", type=int, default=16, help="sequences for each rank and step")
    parser.add_argument("--lr", type=float, default=5e-3)
    run_dir = os.environ.get("MUSTER_RUN_DIR")  # the same for every attempt of a run
    parser.add_argument(
        "--checkpoint",
        type=Path,
        default=run_dir and Path(run_dir, "checkpoint.pt"),
        help="saved to, and resumed from",
    )
    args = parser.parse_args()
    if min(args.steps, args.batch) < 1:
        parser.error("--steps and --batch must be at least 1")
    try:
        text = args.text.read_bytes() if args.text else " ".join(" ".join(topics.values()).split()).encode()
    except OSError as error:
        parser.error(f"cannot read {args.text}: {error.strerror}")
    if len(text) <= CONTEXT:
        parser.error(f"{args.text} is too short: it needs more than {CONTEXT} bytes")

    if "RANK" not in os.environ:
        os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
    torch.set_num_threads(1)  # this model is too small to share among threads; remove when it grows
    device = choose_device()
    join_ranks(device)
    tokens = torch.frombuffer(bytearray(text), dtype=torch.uint8)
    train(tokens, device, args)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
