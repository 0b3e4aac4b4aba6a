"""One public function for each command. Those that need TensorFlow import it only when called."""
