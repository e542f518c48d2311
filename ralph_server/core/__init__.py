"""Values and decisions. Nothing here touches files, processes or the network."""
