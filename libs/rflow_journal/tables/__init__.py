"""The schema, one module for each table family. These classes only build statements: rows come back as records."""
