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
- cSYM
- coupling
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
  - id
  - kind
  categorical: auto
  group: null
  missing: impute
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
divisive:
  steps: 1000
  batch: 500
  subtract: true
coupling:
  layers: 1
  centres: 4
  steps: 20
  jitter: 0.3
  likelihood_weight: 1.0
