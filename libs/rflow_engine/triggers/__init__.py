"""Which logs a trigger hears, where its cursor starts, and the trigger that the engine itself fires."""
