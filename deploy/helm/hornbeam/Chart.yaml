apiVersion: v2
name: hornbeam
description: A Hornbeam coordinator and its workers
type: application
version: 0.1.0
appVersion: "0.1.0"
