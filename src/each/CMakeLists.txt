belljar_layer(each USES report runners)
