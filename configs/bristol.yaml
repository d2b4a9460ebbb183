# Sinz & Bethge (2008) on their own data, for users who have the Bristol database.
experiment: patches
seed: 0
splits: 10
images:
  paths:
    - data/brelstaff/ashton3
    - data/brelstaff/fuschia  # so spelt
    - data/brelstaff/moss
    - data/brelstaff/plaza
    - data/brelstaff/red1
    - data/brelstaff/rwood
    - data/brelstaff/valley
    - data/brelstaff/yellow1
  intensity: log
  # Each scene holds a grey card. To keep patches off it, give [top, left, height, width]:
  # exclude: {moss: [[200, 10, 40, 40]]}
  if_missing: >-
    These scenes belong to the Bristol Hyperspectral Images Database (Brelstaff et al. 1995), for
    which the paper gives the address http://psy223.psy.bris.ac.uk/hyper/. Unpack each so that its
    bands are data/brelstaff/<scene>/<scene>.400 to .700. `gauss run photos` needs no download.
patches: {size: 15, train: 40000, test: 50000}
holdout: patches
models: [HAD, SYM, ICA, cHAD, cSYM, cICA, cOPT, cOPT-random]
compare_to: sinz-bethge-2008
note: >-
  The paper doesn't name its scenes. This choice of eight, the log and the standardization are
  inferred from the studies that it cites, and the authors of gauss have not run them on the real
  files.
