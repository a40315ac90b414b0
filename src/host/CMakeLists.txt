belljar_layer(host USES sys)
