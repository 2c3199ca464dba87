recordings: simulated
