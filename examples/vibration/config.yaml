# The vibration paper's protocol, on simulated recordings. To use your own, name their manifest here.
recordings: simulated
simulation:
  states: [normal, low_fuel_supply, misfire_1, misfire_6, blocked_intake, fuel_leak]
  speeds_rpm: [800]
  takes: 10
  duration_s: 6  # the 240 windows a state that the paper draws from its 12 s takes
  channel: accelerometer
pipelines: [vmd-cwt/cnn-svm, vmd-cwt/cnn-softmax]
studies: [denoisers, sample-size, heads]
# 192 training and 48 test windows a state, drawn at random as in the paper: an optimistic test.
evaluation: {split: window, holdout: 0.2, windows_per_state: 240}
