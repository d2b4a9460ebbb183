# Published figures. Reports show them beside ours; no computation reads them.

sinz-bethge-2008:
  citation: >-
    F. Sinz and M. Bethge (2008). The conjoint effect of divisive normalization and orientation
    selectivity on redundancy reduction. Advances in Neural Information Processing Systems 21.
  patch_size: 15
  # Table 1, on eight scenes of the Bristol database: [mean, sd] over ten splits.
  diff_pix:
    HAD: [-3.2947, 0.0018]
    SYM: [-3.3638, 0.0022]
    ICA: [-3.4110, 0.0024]
    cHAD: [-3.5692, 0.0045]
    cSYM: [-3.5945, 0.0047]
    cICA: [-3.6205, 0.0049]
  percent:
    HAD: [91.0016, 0.0832]
    SYM: [92.9087, 0.0782]
    ICA: [94.2135, 0.0747]
    cHAD: [98.5839, 0.0134]
    cSYM: [99.2815, 0.0098]
    cICA: [100.0, 0.0]
  # Figure 4.
  all: {cICA: 1.6748, cOPT: 1.6716, cOPT-random: 1.6841}
  # From the text: the range of the gain's exponent, and the t-test of cICA against cSYM.
  kappa: [0.90, 0.93]
  tested_pair: [cICA, cSYM]
  p_value: 5.5217e-9

condurache-mertins-2013:
  citation: >-
    A. P. Condurache and A. Mertins (2013). Accelerated nonlinear Gaussianization for feature
    extraction. Proceedings of ICPRAM 2013, 121-126. DOI 10.5220/0004204701210126.
  # Tables 1 to 3: test errors in %, on one split, and the SVM's support vectors.
  errors:
    linear:
      O: {W: 1.75, L: 0.75, nL: 0.75, SVM: 0, P: 0.25, support_vectors: 15}
      G: {W: 0.25, L: 0, nL: 0, SVM: 0, P: 0, support_vectors: 11}
      accG: {W: 0.25, L: 0, nL: 0, SVM: 0, P: 0, support_vectors: 12}
    nonlinear:
      O: {W: 5.25, L: 4.25, nL: 4.25, SVM: 1.25, P: 3.75, support_vectors: 17}
      G: {W: 2.25, L: 1.75, nL: 1.75, SVM: 0.25, P: 1.75, support_vectors: 12}
      accG: {W: 2.75, L: 2, nL: 2, SVM: 0.25, P: 1.75, support_vectors: 14}
    iris:
      O: {W: 8, L: 2.66, nL: 2.67, SVM: 1.33, P: 10.66, support_vectors: 20}
      G: {W: 10.66, L: 1.33, nL: 0, SVM: 0, P: 14.66, support_vectors: 17}
      accG: {W: 8, L: 1.33, nL: 0, SVM: 0, P: 8, support_vectors: 15}
  # Table 4.
  nodes:
    linear: {G: 1056, accG: 563}
    nonlinear: {G: 924, accG: 589}
    iris: {G: 2520, accG: 2157}

bsds300:
  citation: >-
    G. Papamakarios, T. Pavlakou and I. Murray (2017), Masked autoregressive flow for density
    estimation; J. Oliva et al. (2018), Transformation autoregressive networks; C. Durkan et al.
    (2019), Neural spline flows. The figures are as quoted in later sources.
  patch_size: 8
  # The mean test log-likelihood, in nats.
  nats:
    Gaussian: 96.67
    MADE: 148.85
    Real NVP, 10 layers: 153.28
    MAF, 5 layers: 155.69
    MAF MoG: 156.36
    Spline flow, autoregressive: 157.31
    Spline flow, coupling: 157.54
    TAN: 159.80
