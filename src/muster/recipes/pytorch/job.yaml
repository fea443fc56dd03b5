# Train a tiny language model with PyTorch's DistributedDataParallel
#
#   muster run job.yaml            two ranks on one node: this machine, or one that Slurm gives
#   muster run job.yaml nodes=2    any key can be set on the command line
name: tiny-lm
nodes: 1
ranks_per_node: 2         # each gets a GPU, or the CPU on a machine that has none
time: 10m
command: python train.py  # one rank's command; RANK, WORLD_SIZE and MASTER_ADDR are set for it
metrics:                  # read from the logs: a pattern with one group
  step: 'step +(\d+)'
  loss: 'loss (\S+)'
  tokens_per_s: 'tokens/s (\S+)'
# restart:                # for long runs: train.py saves at a signal, and resumes
#   signal: USR1@1m
