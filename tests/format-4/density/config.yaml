experiment: density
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
holdout: random
models:
- Gaussian
- cSYM
- coupling
- masked
checks: false
table:
  header: null
  delimiter: null
  decimal: null
  thousands: null
  encoding: utf-8-sig
  sheet: null
  missing_marks: null
  label: null
  drop:
  - kind
  categorical: null
  types: {}
  group: null
  missing: refuse
  label_case: null
  relabel: {}
  rare_classes: refuse
  path: table.csv
  builtin: null
  rows: null
  train_fraction: 0.5
  max_train: null
  test: null
  if_missing: ''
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
subspaces:
  groups: null
  rounds: 4
divisive:
  steps: 1000
  batch: 500
  subtract: true
gmm:
  components: null
  ridge: 1.0e-07
  steps: 6
coupling:
  layers: 2
  centres: null
  steps: 20
  jitter: null
  likelihood_weight: 1.0
masked:
  steps: 20
  width: null
  bins: null
