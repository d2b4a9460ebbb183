experiment: patches
seed: 0
note: ''
slurm:
  partition: null
  account: null
  time: '2:00:00'
  memory: 4G
  cores: 1
  throttle: 256
  setup: []
splits: 1
holdout: patches
models:
- ICA
- cSYM
- cICA
- cOPT
- dnICA
compare_to: null
images:
  key: null
  band_axis: null
  shape: null
  paths:
  - scene.npy
  builtin: null
  crop: null
  intensity: linear
  offset: 0.0
  standardize: true
  dither: true
  exclude: {}
  masks: {}
  if_missing: ''
patches:
  size: 3
  train: 300
  test: 100
vectors: null
ica:
  start: SYM
  p: 0.8
  tolerance: 0.0001
  max_iterations: 300
lp:
  p: null
  components: 5
filters:
  tolerance: 0.0002
  max_rounds: 40
divisive:
  steps: 50
  batch: 500
  subtract: true
sweep:
  p:
  - 1.0
  - 2.0
