belljar_layer(diagnose USES audit conditions)
