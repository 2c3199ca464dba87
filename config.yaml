# Every option, at its default, except that this project analyses both sensors of a simulated diesel.
# A project's own config.yaml needs only the lines that it changes.

recordings: simulated  # the manifest, relative to the project (default: recordings.csv), or `simulated`
sample_rate: null  # in Hz: resample to it. Without it, rates more than 0.1% apart are refused
pipelines: [vmmfcc/lstm, vmd-cwt/cnn-svm, spectrum/linear, combined/linear]  # FEATURES/CLASSIFIER
studies: []  # any of: features, lstm-grid, classifiers, denoisers, sample-size, heads, noise
seed: 0  # of folds, training, ensembles and the simulator
device: auto  # where networks train: cpu, gpu, or auto, which is a GPU if this machine has a usable one
flag_unknown: true  # diagnose an unfamiliar recording as `unknown`, not as the nearest state
healthy: null  # its label. Without it: normal, healthy, ok, good or baseline in any case, or the only label

# name: channel, where * matches any text (default: one sensor, the manifest's channel)
sensors: {accelerometer: accelerometer, microphone: microphone}

machine:  # default: null for all three, which is a plain rotating machine
  strokes: 4  # a cycle is two revolutions for 4, and otherwise one
  cylinders: 6  # settles which multiple of the firing rate is the speed
  firing_order: [1, 5, 3, 6, 2, 4]  # for naming a cylinder

speed:  # without a tacho or a channel, it is tracked in the signal, near the manifest's rpm if that is given
  tacho: null  # the channel of a tacho or an encoder
  pulses_per_rev: null  # of the tacho, such as 60 for a 60-2 wheel
  reference: null  # the channel of a mark that comes once a cycle, at cylinder 1's firing top dead centre
  channel: null  # or a channel that holds rpm

evaluation:
  split: auto  # auto, recording, time, window, or a manifest column such as condition
  folds: 5  # at most; fewer where there are fewer takes or values to hold out
  holdout: null  # a share, such as 0.2, for a single split in place of folds
  windows_per_state: null  # use at most this many, spread over the state's recordings
  label_columns: []  # manifest columns that only describe the fault, and so may give the label away

study:
  lstm_units: [50, 80, 100, 120]  # lstm-grid
  lstm_dropouts: [0.1, 0.2, 0.3]  # lstm-grid
  sample_sizes: [30, 60, 120, 240]  # sample-size: windows a state
  head_repeats: 5  # heads: trainings to average
  snr_db: [20, 10, 5, 0, -5]  # noise

simulation:  # for `recordings: simulated`
  states: [normal, blocked_intake, misfire_1, misfire_3, misfire_6, low_fuel_supply, fuel_leak]  # any two or more
  speeds_rpm: [800]  # each is a condition
  takes: 3  # of each state at each speed
  duration_s: 4.0  # of a take
  sample_rate: 20000  # in Hz
  channel: accelerometer  # or microphone
  engines: 1  # of one type, each with its own paths, resonances and injectors
  ramp: 0.0  # 0.4 ends each take 40% faster than it starts
  pulses_per_rev: 0  # above 0, adds the channels `encoder` and `cam`
  missing_teeth: 0  # a 60-2 wheel is 60 pulses with 2 missing

vmd:
  alpha: 2000  # larger gives narrower modes
  tau: 0  # step of the dual ascent, up to 4; 0 leaves noise in the residual
  tol: 1.0e-7  # relative change at which to stop; 0 runs every iteration
  max_iter: 500  # iterations at most

sifting:  # EMD, EEMD, CEEMD and LMD
  modes: 8  # missing ones are zero
  sifts: 10  # for each mode
  trials: 100  # noisy copies in an ensemble
  noise: 0.2  # as a share of the window's standard deviation

cepstra:  # mfcc, vmmfcc, emmfcc, eemmfcc and lmmfcc
  window_s: 0.5  # one example for the classifier
  filters: 13  # mel filters from 0 to Nyquist
  pre_emphasis: 0.97  # 0 switches it off
  frame_s: 0.025  # length of a Hamming frame
  hop_s: 0.015  # from one frame to the next

mapping:  # the acoustic method's choices, made in each training fold
  k_range: [2, 9]  # VMD is swept over these K
  settled_share: 0.05  # K has settled once no step moves the centroids' bounds by this share
  top_share: 0.625  # a kept mode ranks in this top share by APE, VPE and APCC
  min_filters: 4  # a mode is mapped to at least this many
  filter_share: 0.9  # of the mode's output that its filters must hold
  k: null  # pins K for vmmfcc; the paper's is 8
  modes: null  # pins its modes, from 1, low to high; the paper's are [1, 2, 4, 5]
  filter_ranges: null  # pins their filters; the paper's are [[1, 4], [1, 4], [3, 7], [5, 8]]

denoising:  # the vibration method's choices, made in each training fold
  k_range: [3, 7]  # VMD is swept over these K
  m: 2  # dispersion entropy: pattern length
  c: 8  # dispersion entropy: classes
  delay: 1  # dispersion entropy: samples between a pattern's points
  turn_margin: 0.05  # in nats: how far a turn must exceed the highest mode's entropy
  k: null  # pins K for vmd-cwt; the paper's is 5
  drop: null  # pins how many of its highest modes are dropped; the paper's is 2

scalogram:  # cwt and the denoised *-cwt
  window_s: 0.25  # one picture
  gamma: 3  # the Morse wavelet's symmetry
  time_bandwidth: 60  # larger is sharper in frequency and wider in time
  voices: 10  # scales an octave
  octaves: 8.5  # below the top frequency
  top_frequency: 0.45  # as a share of the sample rate
  range_db: 40  # shown below the picture's peak; null draws linear magnitude

spectrum:  # spectrum, orders, combined and the novelty detector
  window_s: 0.5  # one example

lstm:
  units: 100  # in each of two layers
  dropout: 0.2  # between them
  epochs: 35  # passes over the training windows
  batch_size: 32  # windows a step
  learning_rate: 0.001  # of Adam
  decay_after: 30  # epochs at the full rate
  decay: 0.1  # the rate's factor from then on

rnn:  # trained as lstm is
  units: 204
  dropout: 0.2
  epochs: 35
  batch_size: 32
  learning_rate: 0.001
  decay_after: 30
  decay: 0.1

cnn1d:  # trained as lstm is
  filters: 64  # of the first convolution
  units: 150  # of the dense layer
  dropout: 0.2
  epochs: 35
  batch_size: 32
  learning_rate: 0.001
  decay_after: 30
  decay: 0.1

svm:  # svm and cnn-svm
  c: [1, 10, 100]  # penalties to try
  gamma: [0.1, 0.3, 1, 3]  # kernel widths to try, each divided by the number of features
  folds: 3  # of the search, inside the training windows
  search_windows: 2000  # the search uses at most this many

cnn:  # shared by all cnn-* heads
  epochs: 30  # passes over the training pictures
  batch_size: 20  # pictures a step
  learning_rate: 0.01  # of Adam
  dropout: 0.2  # after each hidden dense layer

forest:  # cnn-rf
  trees: 100  # in the forest
  min_leaf: 1  # windows in a leaf at least

elm:  # cnn-elm
  units: 500  # random hidden units
  ridge: 1.0  # penalty on the output weights

lstm_head:  # cnn-lstm, trained as lstm is
  units: 32
  steps: 8  # the 64 embedded values are read as a sequence this long
  dropout: 0.2
  epochs: 35
  batch_size: 32
  learning_rate: 0.001
  decay_after: 30
  decay: 0.1

dbn:  # cnn-dbn
  units: [64, 32]  # one RBM each
  pretrain_epochs: 50  # for each RBM
  pretrain_rate: 0.1  # its learning rate
  epochs: 100  # of fine-tuning
  batch_size: 32  # windows a step
  learning_rate: 0.01  # of fine-tuning
