# The acoustic paper's protocol, on simulated recordings. To use your own, name their manifest here.
recordings: simulated
simulation:
  states: [normal, blocked_intake, misfire_1, misfire_3, misfire_6]
  speeds_rpm: [500]
  takes: 1
  duration_s: 60
  channel: microphone
pipelines: [vmmfcc/lstm, mfcc/lstm]
studies: [features, lstm-grid, classifiers]
# 100 training and 20 test windows a state, from the same take as in the paper: an optimistic test.
evaluation: {split: window, holdout: 0.1667, windows_per_state: 120}
