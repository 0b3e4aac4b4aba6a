"""Reading, resampling and filtering recordings, and the spectrogram that networks see."""
