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
  directives: {}
custom: {}
splits: 1
holdout: images
models:
- Gaussian
- ICA
- cICA
- cOPT
- cDCT
- ISA
- nested
- dnICA
- GMM
- causal
- mine
- cmine
compare_to: null
bases:
  mine: W.npy
images:
  key: null
  band_axis: null
  shape: null
  bands: mean
  grey: mean
  dither: true
  offset: 0.0
  scale: 1.0
  intensity: linear
  standardize: true
  paths:
  - scene.png
  - other.png
  builtin: null
  test_paths: null
  validate_every: null
  crop: null
  exclude: {}
  masks: {}
  if_missing: ''
patches:
  size: 3
  train: 300
  test: 100
  flat: redraw
vectors: null
ica:
  start: SYM
  p: 0.8
  tolerance: 0.0001
  max_iterations: 300
lp:
  p: null
  components: 5
sweep:
  p:
  - 1.0
  - 2.0
filters:
  tolerance: 0.0002
  max_rounds: 40
subspaces:
  groups: null
  rounds: 4
divisive:
  steps: 20
  batch: 500
  subtract: true
gmm:
  components: 2
  ridge: 1.0e-07
  steps: 6
causal:
  steps: 10
  width: 8
  depth: 1
  batch_pixels: 4096
  rate: 0.005
