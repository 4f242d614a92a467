package main

var identityScenarios = []scenario{}
