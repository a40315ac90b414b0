belljar_layer(conditions USES runners)
