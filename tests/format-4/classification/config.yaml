experiment: classification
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
transforms:
- O
- G
- accG
- flow
- coupling
- power
- quantile
classifiers:
- L
- own
peers:
- logistic
checks: false
compare_to: null
datasets:
  mine:
    header: null
    delimiter: null
    decimal: null
    thousands: null
    encoding: utf-8-sig
    sheet: null
    missing_marks: null
    label: kind
    drop: []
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
elastic:
  grid: scale-free
  cell_size: 1.0
  max_nodes: 50000
  max_adaptive_nodes: 20000
  refine: both
  alpha: 0.2
  mu: 1.0
  lam: 0.0
  solver: lbfgs
  coarse_to_fine: false
  tolerance: 1.0e-05
  max_iterations: 500
  reduce: null
  dimensions: 2
flow:
  max_layers: 40
  patience: 4
  max_error_rise: 0.5
coupling:
  layers: 2
  centres: null
  steps: 20
  jitter: null
  likelihood_weight: 1.0
masked:
  steps: null
  width: null
  bins: null
