"""The base app and its services, which screens and widgets build on."""
