"""The shifted beta-geometric model of customer retention."""
