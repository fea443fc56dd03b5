"""Ranks that wait in a real barrier for one that is quietly at work, and the near misses that do hang."""

import http.server
import os
import socketserver
import threading
from pathlib import Path

import pytest

from support import needs, wait_for, write

# Rank 0 does its work until the watcher has spoken, and prints nothing.
PROGRAM = """
    import os, socket, subprocess, threading, time, urllib.request
    {start}
    url = os.environ.get("URL")
    watcher = os.environ["MUSTER_RUN_DIR"] + "/attempt-0/watch.json"
    def repeat(action, pause=1):
        while not os.path.exists(watcher):
            action()
            time.sleep(pause)
    def append():
        with open("progress.txt", "a") as file:
            file.write("waiting\\n")
    def in_thread(target, *args):
        thread = threading.Thread(target=target, args=args)
        thread.start()
        thread.join()
    def in_shell(command):
        subprocess.run(["bash", "-c", f"until [ -e {{watcher}} ]; do {{command}}; sleep 1; done"])
    if os.environ["RANK"] == "0":
        {work}
    {barrier}
    """
GLOO = {
    "start": "import torch, torch.distributed as dist; dist.init_process_group('gloo')",
    "barrier": "dist.barrier(); dist.destroy_process_group()",
}
# Starts at once, and blocks on a line that reads like mpi4py's.
FIFO = {
    "start": "class comm: barrier = os.open",
    "barrier": "comm.barrier('fifo', os.O_RDONLY if os.environ['RANK'] == '1' else os.O_WRONLY)",
}


def job(work, waiting=FIFO, hang_after="2s"):
    os.mkfifo("fifo")
    write("work.py", PROGRAM.format(work=work, **waiting))
    return [
        f"watch.hang_after={hang_after}",
        "watch.on_hang=stop",
        "env.OMP_NUM_THREADS=1",
        "command=python work.py",
    ]


@pytest.fixture
def url():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    yield from serve(Handler, "http://127.0.0.1:{}/")


@pytest.fixture
def trickle():
    """The port of a server that sends a byte a second."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            while not list(folder.glob("muster-runs/*/attempt-0/watch.json")):
                self.request.send(b".")
                threading.Event().wait(1)

    folder = Path.cwd()
    yield from serve(Handler, "{}")


def serve(handler, address):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        yield address.format(server.server_address[1])
        server.shutdown()


def test_a_rank_that_appends_a_line_every_five_seconds_is_not_restarted(slurm):
    def reports():
        return "".join(path.read_text() for path in Path().glob("muster-runs/*/attempt-*/watch.json"))

    work = "while not os.path.exists('ready'): append(); time.sleep(5)"
    words = [word for word in job(work, GLOO, "6s") if "on_hang" not in word]
    follower = slurm.popen("run", "nodes=2", "ranks_per_node=1", "restart.max=1", "time=5m", *words)
    wait_for(lambda: "rank 0 on node1 is reading or writing" in reports(), timeout=150)
    Path("ready").touch()
    follower.wait(60)
    status = slurm("status", "--json").json
    assert (status["state"], status["attempts"]) == ("completed", 1), reports()


@pytest.mark.parametrize(
    ("work", "said"),
    [
        ("repeat(lambda: open('work.py').read(1))", "is reading or writing"),
        ("in_thread(repeat, append)", "is reading or writing"),
        ("in_shell('curl -s --noproxy 127.0.0.1 $URL')", "Not a hang"),
        ("repeat(lambda: urllib.request.urlopen(url).close())", "wakes from time to time"),
        ("in_thread(repeat, lambda: urllib.request.urlopen(url).close())", "wakes from time to time"),
        ("repeat(lambda: None)", "wakes from time to time"),
    ],
    ids=["reads", "thread", "curl", "short-connections", "short-connections-in-a-thread", "awaits-a-file"],
)
def test_any_input_or_output_is_work(muster, url, work, said):
    if "curl" in work:
        needs("curl")
    words = job(work, hang_after="4s")
    result = muster("run", "ranks_per_node=2", f"env.URL={url}", "env.no_proxy=127.0.0.1", *words)
    assert result.code == 0 and "Stopping" not in result.out and "will be stopped" not in result.out, result
    assert said in result.out or "making progress" in result.out, result


def test_bytes_from_a_socket_are_work(muster, trickle):
    needs("ss")
    work = f"socket.create_connection(('127.0.0.1', {trickle})).recv(9999, socket.MSG_WAITALL)"
    result = muster("run", "ranks_per_node=2", *job(work))
    assert result.code == 0 and "is reading or writing" in result.out, result


def test_a_program_beside_the_ranks_may_do_the_work(muster):
    write(
        "server.py",
        "import time\nfor _ in range(24):\n    print(flush=True)\n    time.sleep(.5)\nopen('gate', 'w')",
    )
    os.mkfifo("gate")
    ranks = "python server.py >served & RANK=0 python work.py & RANK=1 python work.py; wait"
    words = [*job("open('gate').read()")[:-1], f"command={ranks}"]
    result = muster("run", "launcher=node", "ranks_per_node=2", *words)
    assert result.code == 0 and "is active, so the job may be at work" in result.out, result


def test_a_shell_loop_beside_the_ranks_may_do_the_work(muster):
    os.mkfifo("gate")
    loop = "until [ -e $MUSTER_RUN_DIR/attempt-0/watch.json ]; do echo >>served; sleep 0.5; done; : >gate"
    ranks = f"({loop}) & RANK=0 python work.py & RANK=1 python work.py; wait"
    words = [*job("open('gate').read()")[:-1], f"command={ranks}"]
    result = muster("run", "launcher=node", "ranks_per_node=2", *words)
    assert result.code == 0 and "is active, so the job may be at work" in result.out, result


def test_a_pause_that_is_longer_than_the_gap_between_two_samples_is_no_hang(muster):
    # Samples come 8, 16 and 24 s into the silence, give or take the watcher's 4 s naps.
    work = "time.sleep(1); [(time.sleep(14), append()) for _ in range(3)]"
    result = muster("run", "ranks_per_node=2", *job(work, hang_after="16s"))
    assert result.code == 0 and "Not a hang" in result.out, result


HEARTBEAT = """
    import threading, time, torch, torch.distributed as dist
    class Stuck(torch.utils.data.Dataset):
        def __len__(self):
            return 9
        def __getitem__(self, index):
            time.sleep(600)
    def beat(store):  # what NCCL's monitor does
        while not store.check(["dump"]):
            time.sleep(0.2)
    dist.init_process_group("gloo")
    if dist.get_rank() == 0:
        next(iter(torch.utils.data.DataLoader(Stuck(), num_workers=2)))
    threading.Thread(target=beat, args=[dist.distributed_c10d._get_default_store()], daemon=True).start()
    dist.barrier()
    """


def test_heartbeats_and_a_data_loaders_polling_are_not_work(slurm):
    write("train.py", HEARTBEAT)
    words = ["watch.hang_after=6s", "watch.on_hang=stop", "env.OMP_NUM_THREADS=1", "command=python train.py"]
    result = slurm("run", "nodes=2", "ranks_per_node=1", *words, timeout=90)
    assert result.code == 1 and "Stopping the job" in result.out, result
    assert "rank 0 on node1 is in <module> (train.py:12)" in result.out


@pytest.mark.parametrize(
    "work",
    ["while True: time.sleep(0.5)", "import ctypes; ctypes.PyDLL(None).sleep(600)"],
    ids=["loop", "gil"],
)
def test_a_rank_that_only_sleeps_is_stopped(muster, work):
    result = muster("run", "ranks_per_node=2", *job(work), timeout=60)
    assert result.code == 1 and "Stopping the job" in result.out, result
