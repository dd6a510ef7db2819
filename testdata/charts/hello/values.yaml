replicas: 1
greeting: Hello
image: nginx
