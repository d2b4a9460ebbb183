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
holdout: patches
models:
- causal
- Gaussian
compare_to: null
images:
  key: null
  band_axis: null
  shape: null
  grey: mean
  dither: true
  offset: 0.0
  scale: 1.0
  intensity: linear
  standardize: true
  paths:
  - scene.npy
  builtin: null
  test_paths: null
  validate_every: null
  crop: null
  exclude: {}
  masks: {}
  if_missing: ''
patches:
  size: 2
  train: 200
  test: 50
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
  p: []
filters:
  tolerance: 0.0002
  max_rounds: 40
divisive:
  steps: 1000
  batch: 500
  subtract: true
causal:
  steps: 20
  width: 4
  depth: 1
  batch_pixels: 64
  rate: 0.005
