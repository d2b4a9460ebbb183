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
splits: 1
holdout: random
transforms:
- O
- G
- accG
- flow
- power
- quantile
classifiers:
- W
- L
- nL
- SVM
- P
compare_to: null
datasets:
  moons:
    header: null
    delimiter: null
    decimal: null
    thousands: null
    encoding: utf-8-sig
    sheet: null
    path: null
    builtin: moons
    rows: 400
    label: null
    drop: []
    missing: refuse
    label_case: null
    train_fraction: 0.5
    test: null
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
  max_layers: 2
  patience: 4
  max_error_rise: 0.5
